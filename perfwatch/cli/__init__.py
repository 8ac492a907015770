"""Arguments, progress, and errors turned into exit statuses."""
