"""The stored nights: their format, where they are kept, and what they show."""
