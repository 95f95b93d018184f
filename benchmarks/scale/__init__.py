"""What airtally costs as its catalogue grows."""
