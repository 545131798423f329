"""The whole line on generated boards, with a simulated PLC."""
