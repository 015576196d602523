"""Draw, save and print letters. Qt draws them, because Qt shapes text in every script."""
