"""Everything between the contract and the servers. Both modes run this same code.

    writing   processor -> deciding -> held, kept by store; uploads, events
    replaying history -> replay -> recovery, audit, movements, transfer
    reading   reader -> stored, summary, snapshot

The log is the truth. The cache may be behind it or gone, but is never ahead.
"""
