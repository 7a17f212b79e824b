"""ODI's codes and records: the vocabulary of both programs."""
