"""The Due page: open referrals, retakes that are owed, and recalls."""
