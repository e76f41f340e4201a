// A result's excerpt is fetched from its page, which browsers forbid on a site opened from disk.
if (location.protocol === "file:") DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false;
