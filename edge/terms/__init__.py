"""Units, the verdict, records and messages: the words that every room shares."""
