"""The one-page report. Qt draws it, because Qt shapes text in every script."""
