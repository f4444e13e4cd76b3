"""The local server and its page. Counting and training are left to the functions it is given."""
