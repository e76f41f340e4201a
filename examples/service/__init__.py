"""The travel assistant as a web service. docs/service.md is its manual."""
