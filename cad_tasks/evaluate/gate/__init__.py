"""What may change: which learner is champion, and which outcomes are believed."""
