"""The log read back, and what makes that quick.

catalog, archive    the index and the list of checkpoints, and their bytes in the log
archivist           adds to both as events are published
trail               one space's events and checkpoints, found through the index
outcomes, commands  events and commands by their offsets
dates               the version at an instant
replay, past        the commands that counted, and the space that they make at a version
recovery, salvage   the cache made again
movements, biography, transfer    `diff`, `history`, and exports
"""
