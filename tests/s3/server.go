// Package s3 gives tests a real S3 server on loopback, behind a proxy that counts and
// injects faults, and holds the tests of storage and of remote inputs.
package s3

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// The only credentials that the server knows.
const (
	AccessKey = "framepipe-test"
	SecretKey = "not-a-real-secret-4711"
)

// PublicBucket is the name of a bucket that anyone may read, once it has been made.
const PublicBucket = "public"

const (
	region = "us-east-1"
	// hangAfter only ends a hang; no test depends on being fast.
	hangAfter = 2 * time.Minute
)

// server is seaweedfs on 127.0.0.1. The first bucket starts it.
type server struct {
	folder   string
	command  *exec.Cmd
	client   *sdk.Client
	reserved []net.Listener
	// sockets are those that seaweedfs puts in /tmp, whatever it is told.
	sockets []string
}

var (
	shared server
	start  = sync.OnceValue(shared.start)
	front  *proxy
)

// Main runs a package's tests, for its TestMain to exit with the result. It points the
// environment, and so every program that they start, at the proxy and at nothing else.
func Main(m *testing.M) int {
	front = newProxy()
	defer front.Close()
	defer shared.stop()
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for _, setting := range Env() {
		name, value, _ := strings.Cut(setting, "=")
		_ = os.Setenv(name, value)
	}
	return m.Run()
}

// Env is what Main has put in the environment.
func Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_REGION=" + region, "AWS_ENDPOINT_URL=" + front.URL,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

func program() string { return fixtures.Root("build", "weed") }

func need(t testing.TB) {
	t.Helper()
	if front == nil {
		t.Fatal("the package's TestMain must call s3.Main")
	} else if _, err := os.Stat(program()); err != nil && os.Getenv("FRAMEPIPE_TEST_ALL") != "" {
		t.Fatalf("%v; 'make test-tools' installs seaweedfs", err)
	} else if err != nil {
		t.Skip("seaweedfs is missing; 'make test-tools' installs it")
	} else if err := start(); err != nil {
		t.Fatal(err)
	}
}

const identities = `{"identities": [
	{"name": "test", "credentials": [{"accessKey": "` + AccessKey + `", "secretKey": "` + SecretKey + `"}], "actions": ["Admin", "Read", "Write", "List"]},
	{"name": "anonymous", "actions": ["Read:` + PublicBucket + `", "List:` + PublicBucket + `"]}]}`

func (s *server) start() (err error) {
	if s.folder, err = os.MkdirTemp("", "framepipe-s3-"); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.folder, "log"))
	if err = errors.Join(err, os.WriteFile(filepath.Join(s.folder, "s3.json"), []byte(identities), 0o644)); err != nil {
		return err
	}
	arguments := strings.Fields(`-logtostderr server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none
		-volume.max=10000 -volume.minFreeSpace=0 -filer.localSocket=filer.sock -s3 -s3.config=s3.json -s3.localSocket=s3.sock -s3.port.iceberg=0`)
	var port int
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		grpc := s.freePort()
		port = s.freePort()
		arguments = append(arguments, fmt.Sprintf("-%s.port=%d", part, port), fmt.Sprintf("-%s.port.grpc=%d", part, grpc))
		s.sockets = append(s.sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, grpc))
	}
	s.command = exec.Command(program(), arguments...)
	s.command.Dir, s.command.Stdout, s.command.Stderr = s.folder, log, log
	s.command.Env = []string{"HOME=" + s.folder, "TMPDIR=" + s.folder, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	// A test that panics runs no cleanup.
	s.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := errors.Join(s.command.Start(), log.Close()); err != nil {
		return err
	}
	front.behind = "127.0.0.1:" + strconv.Itoa(port)
	s.client = sdk.New(sdk.Options{
		Region: region, BaseEndpoint: new("http://" + front.behind), UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
	return s.awaitPuts()
}

// awaitPuts waits for two: after the first, seaweedfs 4.18 holds back all others until it is 15 s old.
func (s *server) awaitPuts() error {
	ctx, cancel := context.WithTimeout(context.Background(), hangAfter)
	defer cancel()
	for puts := 0; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		_, _ = s.client.CreateBucket(ctx, &sdk.CreateBucketInput{Bucket: new("ready")})
		if _, err := s.client.PutObject(ctx, &sdk.PutObjectInput{Bucket: new("ready"), Key: new("a"), Body: strings.NewReader("a")}); err == nil {
			puts++
		}
		if puts == 2 {
			return nil
		}
	}
	log, _ := os.ReadFile(filepath.Join(s.folder, "log"))
	return fmt.Errorf("seaweedfs did not start:\n%s", log)
}

// freePort lies below those that the kernel hands out, and is reserved against other test programs.
func (s *server) freePort() int {
	for port := 12000; port < 20000; port++ {
		reservation, err := net.Listen("unix", fmt.Sprint("@framepipe-test-port-", port))
		if err != nil {
			continue
		}
		s.reserved = append(s.reserved, reservation)
		if trial, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			_ = trial.Close()
			return port
		}
	}
	return 0
}

func (s *server) stop() {
	if s.command != nil && s.command.Process != nil {
		_ = s.command.Process.Kill()
		_ = s.command.Wait()
	}
	for _, path := range append(s.sockets, s.folder) {
		_ = os.RemoveAll(path)
	}
}
