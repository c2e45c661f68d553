package helmwrapper

// macOS has no anonymous files, and its /dev/fd shares one read position.
func newHandover() handover { return &pipes{} }
