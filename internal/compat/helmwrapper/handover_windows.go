package helmwrapper

import (
	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/exit/supervise"
)

func newHandover() handover { return refusal{} }

// refusal runs Helm, but offers it nothing: a temporary file would put
// plaintext on disk.
type refusal struct{}

func (refusal) offer([]byte) (string, error) {
	return "", exit.Usage.Errorf("on Windows, the wrapper can pass only plain, local files to Helm").
		Try("run 'helm secrets-diff link', then call Helm itself with -f secrets://FILE")
}

func (refusal) run(w Wrapper, args []string) error {
	signals, release := supervise.Intercept()
	defer release()
	return w.runChild(args, signals)
}

func (refusal) close() {}
