package supervise

// Go turns Windows Error Reporting off unless GOTRACEBACK=wer asks for it.
func forbidCoreDumps() {}
