"""The CNN's CPU kernel: the only hand-written vector code."""
