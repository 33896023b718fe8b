"""Many yes-or-no questions about small keys, answered for a block of objects at a time."""

import numpy as np

from stream_app.core.kernels.bits import Integers
from stream_app.core.kernels.compiled import kernel

# A question's row: is the key in this column between these two? The answer goes to this bit.
COLUMN, LOW, HIGH, BIT = QUESTION = range(4)
# A yes in this bit stands alone. The bits above it hold the number of the list of questions.
VOID_BIT = 54
_BLOCK = 2048


def answer(keys: Integers, questions: Integers, starts: Integers, lists: range) -> Integers:
    """A word for each list and object. List i is `questions[starts[i] : starts[i + 1]]`.

    `keys` goes by column and object. Each row of the result starts with one more word, a void one.
    """
    words = np.empty((len(lists), keys.shape[1] + 1), np.int64)
    _answer(keys, questions, starts, lists.start, words, np.empty((7, _BLOCK), np.uint8))
    return words


@kernel
def _answer(
    keys: Integers,
    questions: Integers,
    starts: Integers,
    first: int,
    words: Integers,
    planes: Integers,
) -> None:
    """Answers are gathered in bytes, of which a processor takes eight times as many at once."""
    for index in range(len(words)):
        number = first + index
        void = words[index, 0] = (2 * number + 1) << VOID_BIT
        for start in range(0, keys.shape[1], _BLOCK):
            length, out = min(_BLOCK, keys.shape[1] - start), words[index, start + 1 :]
            for plane in planes:
                for row in range(length):
                    plane[row] = 0
            for question in questions[starts[number] : starts[number + 1]]:
                column, plane = keys[question[COLUMN], start:], planes[question[BIT] >> 3]
                low, high = keys.dtype.type(question[LOW]), keys.dtype.type(question[HIGH])
                yes, no = np.uint8(1 << (question[BIT] & 7)), np.uint8(0)
                for row in range(length):
                    plane[row] |= yes if (column[row] >= low) & (column[row] <= high) else no
            for row in range(length):
                word = np.int64(2 * number << VOID_BIT)
                for byte in range(7):
                    word |= np.int64(planes[byte, row]) << 8 * byte
                out[row] = void if word >> VOID_BIT & 1 else word
