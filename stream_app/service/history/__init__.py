"""Reading the log back: for recovery, the past and exports."""
