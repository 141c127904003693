"""The promises that every public function keeps."""
