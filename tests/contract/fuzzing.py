"""Ways to damage a message."""

from hypothesis import strategies as st

# Lengths and offsets are where a decoder goes wrong, so these are tried as well as any byte.
_EXTREMES = [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\0\0\0\x40"]


@st.composite
def damaged(draw, originals):
    data = bytearray(draw(st.sampled_from(originals)))
    random = draw(st.randoms(use_true_random=True))
    for _ in range(random.choice([1, 1, 2, 4])):
        start, kind = random.randrange(len(data) or 1), random.random()
        if kind < 0.6:
            data[start : start + 1] = random.randbytes(1)
        elif kind < 0.9:
            data[start & ~3 : (start & ~3) + 4] = random.choice(_EXTREMES)
        else:
            del data[start : start + random.choice([1, 8, len(data)])]
    return bytes(data)


scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=4)
)
json_values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)
