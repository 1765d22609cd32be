"""These modules add what the records' inputs tell. Nothing here bears on the verdict itself."""
