"""What an evaluation leaves behind: its record, arrays and tables."""
