"""Tables, charts and pictures for people."""
