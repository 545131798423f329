"""The process that owns piece order and deadlines, grades, and answers the PLC."""
