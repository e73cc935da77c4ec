"""The five papers, rerun as they were published and again without their leaks."""
