"""The code behind maint/bench."""
