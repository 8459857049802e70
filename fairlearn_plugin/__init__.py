"""Fair classification by the plug-in method."""
