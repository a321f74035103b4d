"""Site selection: locations for shops and truck yards, categories for a location, and an assistant."""
