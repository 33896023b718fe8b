"""From commands to outcomes: `processor` batches, `intake` assembles, and `executing` does one."""
