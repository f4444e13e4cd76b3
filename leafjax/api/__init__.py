"""One file for each public function, from files in to files out."""
