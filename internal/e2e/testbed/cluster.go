// Package testbed gives the tests, the demo and the benchmark a throwaway API
// server and Helm home. Everything binds to loopback, and nothing of the
// user's is read or written.
//
// It may import nothing of ours.
package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Root returns the checkout that holds the working directory.
func Root() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "plugin.yaml")); err == nil {
			break
		}
	}
	return dir
}

// Tool returns the path of a program that scripts/tools.sh fetched.
func Tool(name string) string { return filepath.Join(Root(), ".tools", "bin", name) }

// Cluster is a kube-apiserver with its etcd. There are no nodes or controllers.
type Cluster struct {
	URL   string
	Token string

	processes []*exec.Cmd
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// StartCluster returns once the API server is ready. Its state is kept in dir.
func StartCluster(dir string) (*Cluster, error) {
	client, errClient := FreeAddress()
	peer, errPeer := FreeAddress()
	api, errAPI := FreeAddress()
	c := &Cluster{URL: "https://" + api, Token: rand.Text()}
	tokens, key := filepath.Join(dir, "tokens.csv"), filepath.Join(dir, "accounts.key")
	if err := errors.Join(errClient, errPeer, errAPI, os.MkdirAll(dir, 0o700), writeKey(key),
		os.WriteFile(tokens, []byte(c.Token+",admin,admin,system:masters\n"), 0o600)); err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(api)
	err := c.start(dir, "etcd", "--data-dir="+filepath.Join(dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls=http://"+client, "--advertise-client-urls=http://"+client, "--listen-peer-urls=http://"+peer,
		"--initial-advertise-peer-urls=http://"+peer, "--initial-cluster=default=http://"+peer)
	if err == nil {
		err = c.start(dir, "kube-apiserver", "--etcd-servers=http://"+client, "--cert-dir="+dir,
			"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port, "--endpoint-reconciler-type=none",
			"--token-auth-file="+tokens, "--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/16",
			"--service-account-key-file="+key, "--service-account-signing-key-file="+key, "--service-account-issuer="+c.URL,
			"--disable-admission-plugins=ServiceAccount", "--allow-privileged")
	}
	if err == nil {
		err = c.await(dir)
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func writeKey(path string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	encoded, err := x509.MarshalECPrivateKey(key)
	return errors.Join(err, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded}), 0o600))
}

func (c *Cluster) start(dir, program string, args ...string) error {
	log, err := os.Create(filepath.Join(dir, program+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(Tool(program), args...)
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, diesWithParent()
	if err := command.Start(); err != nil {
		return fmt.Errorf("%w; 'make tools' fetches it", err)
	}
	c.processes = append(c.processes, command)
	return nil
}

// Transport reaches the API server, whose certificate is its own.
func Transport() *http.Transport {
	return &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, ForceAttemptHTTP2: true}
}

func (c *Cluster) await(dir string) error {
	client := &http.Client{Transport: Transport(), Timeout: 5 * time.Second}
	ready := func(path string) bool {
		request, _ := http.NewRequest(http.MethodGet, c.URL+path, nil)
		request.Header.Set("Authorization", "Bearer "+c.Token)
		response, err := client.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if ready("/readyz") && ready("/api/v1/namespaces/default") {
			return nil
		}
	}
	log, _ := os.ReadFile(filepath.Join(dir, "kube-apiserver.log"))
	return fmt.Errorf("the API server did not become ready:\n%s", log[max(0, len(log)-2000):])
}

// Stop ends the processes that StartCluster started.
func (c *Cluster) Stop() {
	for _, command := range c.processes {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
}

// Kubeconfig returns an administrator's configuration. server is the cluster's URL or a proxy's.
func (c *Cluster) Kubeconfig(server, namespace string) []byte {
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin, namespace: %s}}]
clusters: [{name: test, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: admin, user: {token: %s}}]
`, namespace, server, c.Token)
}
