// Package slurm runs deploy/slurm.sbatch on a real Slurm of one node, which it starts on loopback.
package slurm

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// A requeued job waits for its credential to expire, which by default takes two minutes.
const settings = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$controller
SlurmdPort=$node
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$folder/munge.socket,cred_expire=5
PluginDir=$plugins
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerType=sched/builtin
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=64 RealMemory=100000
PartitionName=all Nodes=localhost Default=YES State=UP
`

type cluster struct {
	t      *testing.T
	folder string
	// env has nothing of the caller's, which might lead to another cluster.
	env     []string
	daemons []*exec.Cmd
}

// unpacked finds a file of the Debian packages.
func unpacked(t *testing.T, pattern string) string {
	t.Helper()
	found, _ := filepath.Glob(fixtures.Root("build", "slurm", "usr", pattern))
	if found == nil {
		fixtures.Unavailable(t, "Slurm's "+pattern+" is missing; 'make test-tools' unpacks it")
	}
	return found[0]
}

func startCluster(t *testing.T) *cluster {
	plugins := unpacked(t, "lib/*/slurm-wlm")
	if os.Geteuid() != 0 {
		fixtures.Unavailable(t, "slurmd needs root")
	}
	if mounted, _ := os.ReadDir("/sys/fs/cgroup"); len(mounted) == 0 {
		fixtures.Unavailable(t, "slurmd needs /sys/fs/cgroup")
	}
	// The path of a socket must be short, and munged wants it open to all.
	folder, err := os.MkdirTemp("/tmp", "framepipe-slurm-")
	fixtures.Check(t, err)
	c := &cluster{t: t, folder: folder}
	ports := []int{fixtures.FreePort(t), fixtures.FreePort(t)}
	t.Cleanup(c.stop)
	fixtures.Check(t, os.Chmod(folder, 0o755))
	values := map[string]string{"folder": folder, "plugins": plugins, "controller": strconv.Itoa(ports[0]), "node": strconv.Itoa(ports[1])}
	c.env = []string{
		"SLURM_CONF=" + fixtures.Write(t, []byte(os.Expand(settings, func(name string) string { return values[name] })), folder, "slurm.conf"),
		"LD_LIBRARY_PATH=" + plugins + ":" + filepath.Dir(plugins),
		"PATH=" + fixtures.Root("bin") + ":/usr/bin:/bin", "HOME=" + folder, "G_DEBUG=fatal-warnings", "CUDA_VISIBLE_DEVICES=",
		"ASAN_OPTIONS=" + os.Getenv("ASAN_OPTIONS"), "GORACE=" + os.Getenv("GORACE"),
	}
	fixtures.Check(t, os.WriteFile(c.path("munge.key"), []byte(rand.Text()+rand.Text()), 0o600))

	c.start("munged", "--foreground", "--origin=127.0.0.1", "--socket="+c.path("munge.socket"), "--key-file="+c.path("munge.key"),
		"--pid-file="+c.path("munge.pid"), "--seed-file="+c.path("munge.seed"))
	c.await("munged answers", func() bool { return c.command("munge", "--no-input", "--socket="+c.path("munge.socket")).Run() == nil })
	c.start("slurmctld", "-D")
	c.await("slurmctld listens", func() bool { return len(c.listeners()) >= 1 })
	c.start("slurmd", "-D", "-N", "localhost", "-d", unpacked(t, "sbin/slurmstepd*"))
	c.await("the node is idle", func() bool { return c.run("sinfo", "--noheader", "--format=%t") == "idle" })

	loopback := binary.NativeEndian.Uint32([]byte{127, 0, 0, 1})
	want := []string{fmt.Sprintf("tcp %08X:%04X", loopback, ports[0]), fmt.Sprintf("tcp %08X:%04X", loopback, ports[1])}
	if got := c.listeners(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("Slurm listens on %v, want %v", got, want)
	}
	return c
}

func (c *cluster) path(name string) string { return filepath.Join(c.folder, name) }

func (c *cluster) start(daemon string, arguments ...string) {
	command := fixtures.In(c.folder, exec.Command(unpacked(c.t, "sbin/"+daemon+"*"), arguments...))
	// Slurm listens on every address, or else on that of the host's name.
	command.Env = append(slices.Clone(c.env), "LD_PRELOAD="+unpacked(c.t, "lib/*/libnss_wrapper.so"), "NSS_WRAPPER_HOSTNAME=localhost",
		"NSS_WRAPPER_HOSTS="+fixtures.Write(c.t, []byte("127.0.0.1 localhost\n"), c.folder, daemon+".hosts"))
	fixtures.Check(c.t, fixtures.StartDaemon(command, daemon+".log"))
	c.daemons = append(c.daemons, command)
}

func (c *cluster) command(client string, arguments ...string) *exec.Cmd {
	command := exec.Command(unpacked(c.t, "bin/"+client), arguments...)
	command.Env, command.Dir = c.env, c.folder
	return command
}

func (c *cluster) run(client string, arguments ...string) string {
	c.t.Helper()
	result := fixtures.Run(c.t, c.command(client, arguments...))
	result.Expect(c.t, 0)
	return strings.TrimSpace(result.Output)
}

// await asks seldom, as most questions start a client, and fails at once if a daemon has ended.
func (c *cluster) await(what string, done func() bool) {
	c.t.Helper()
	fixtures.Await(c.t, what, func() bool {
		time.Sleep(100 * time.Millisecond)
		for _, daemon := range c.daemons {
			if _, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", daemon.Process.Pid)); err != nil {
				c.t.Fatalf("%s ended before %s", daemon.Path, what)
			}
		}
		return done()
	})
}

// processes returns the daemons and all that they have started, which inherit this cluster's SLURM_CONF.
func (c *cluster) processes() (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if env, _ := os.ReadFile(file); bytes.Contains(env, []byte("SLURM_CONF="+c.path("slurm.conf"))) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// listeners returns the network addresses that the daemons serve, in the kernel's notation.
func (c *cluster) listeners() (addresses []string) {
	open := map[string]bool{}
	for _, daemon := range c.daemons {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", daemon.Process.Pid))
		for _, file := range files {
			target, _ := os.Readlink(file)
			open[target] = true
		}
	}
	const address, state, inode, listening = 1, 3, 9, "0A"
	for _, protocol := range []string{"tcp", "tcp6", "udp", "udp6"} {
		table, _ := os.ReadFile("/proc/net/" + protocol)
		for line := range strings.Lines(string(table)) {
			if row := strings.Fields(line); open["socket:["+row[inode]+"]"] && (row[state] == listening || strings.HasPrefix(protocol, "udp")) {
				addresses = append(addresses, protocol+" "+row[address])
			}
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// stop also ends the tasks that a failed test leaves running, as they outlive the daemons.
func (c *cluster) stop() {
	for _, daemon := range c.daemons {
		fixtures.Kill(daemon)
	}
	fixtures.Await(c.t, "the tasks are gone", func() bool {
		left := c.processes()
		for _, pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return left == nil
	})
	if logs, _ := filepath.Glob(c.path("*.log")); c.t.Failed() {
		for _, log := range logs {
			c.t.Logf("%s:\n%s", filepath.Base(log), fixtures.Read(c.t, log))
		}
	}
	fixtures.Check(c.t, os.RemoveAll(c.folder))
}
