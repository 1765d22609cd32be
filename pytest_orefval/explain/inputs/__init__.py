"""What the records' inputs add to a verdict. Nothing here bears on the verdict itself."""
