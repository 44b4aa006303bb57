from twins import agree, both_raise, forbid_reads, launches  # noqa: F401
