"""Everything between the contract and the servers. Both modes run this same code.

    audit      the events and the cache, held against NACA
    read       the present, as a client sees it
    write      commands to outcomes
    history    the log read back: recovery, the past, exports
    cache      spaces as they are stored, and as their owner holds them
    versioned  a space with its version, and what a command does to it

Each imports only those below it. The log is the truth: the cache may be behind it or gone, but is
never ahead.
"""
