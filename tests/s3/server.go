// Package s3 gives tests a real S3 server on loopback, behind a proxy that counts and
// injects faults, and holds the tests of storage and of remote inputs.
package s3

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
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

// server is seaweedfs on 127.0.0.1. The first bucket starts it.
type server struct {
	folder   string
	command  *exec.Cmd
	client   *sdk.Client
	reserved []io.Closer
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
func Env() []string { return fixtures.S3Env(front.URL, AccessKey, SecretKey) }

func need(t testing.TB) {
	t.Helper()
	if front == nil {
		t.Fatal("the package's TestMain must call s3.Main")
	}
	fixtures.Tool(t, "weed")
	fixtures.Check(t, start())
}

const identities = `{"identities": [
	{"name": "test", "credentials": [{"accessKey": "` + AccessKey + `", "secretKey": "` + SecretKey + `"}], "actions": ["Admin", "Read", "Write", "List"]},
	{"name": "anonymous", "actions": ["Read:` + PublicBucket + `", "List:` + PublicBucket + `"]}]}`

func (s *server) start() (err error) {
	if s.folder, err = os.MkdirTemp("", "framepipe-s3-"); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.folder, "s3.json"), []byte(identities), 0o644); err != nil {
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
	s.command = exec.Command(fixtures.Root("build", "weed"), arguments...)
	s.command.Env = []string{"HOME=" + s.folder, "TMPDIR=" + s.folder, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	if err := fixtures.StartDaemon(fixtures.In(s.folder, s.command), "log"); err != nil {
		return err
	}
	front.behind = "127.0.0.1:" + strconv.Itoa(port)
	s.client = sdk.New(sdk.Options{
		Region: "us-east-1", BaseEndpoint: new("http://" + front.behind), UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
	return s.awaitPuts()
}

// awaitPuts waits for two: after the first, seaweedfs 4.18 holds back all others until it is 15 s old.
func (s *server) awaitPuts() error {
	ctx, cancel := context.WithTimeout(context.Background(), fixtures.HangAfter)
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

func (s *server) freePort() int {
	port, reservation := fixtures.ReservePort()
	s.reserved = append(s.reserved, reservation)
	return port
}

func (s *server) stop() {
	fixtures.Kill(s.command)
	for _, path := range append(s.sockets, s.folder) {
		_ = os.RemoveAll(path)
	}
}
