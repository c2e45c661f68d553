package supervise

func mayHaveChildren() bool { return true }
