# Takes the listing with the highest net per minute among the nearest, and ignores preferences.
name: hourly
