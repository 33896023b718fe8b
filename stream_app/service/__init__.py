"""Everything between the contract and the servers. Both modes run this same code.

    compaction   deletes old history, once the audit has passed what replaces it
    audit        the events, the checkpoints and the cache, held against NACA
    read         the present, as a client sees it
    write        commands to outcomes
    history      the log read back: its index and checkpoints, recovery, the past, exports
    cache        spaces as they are stored, and as their owner holds them
    applying     what a command does to a space
    checkpoints  a space as bytes
    versioned    a space with its version

Each imports only those below it. The log is the truth: the cache may be behind it or gone, but is
never ahead.
"""
