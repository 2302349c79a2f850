// Package kubernetes checks deploy/kubernetes-job.yaml without a cluster: it reads the
// manifest, and runs each pod's command here.
package kubernetes

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
	"github.com/framepipe/framepipe/tests/s3"
)

func TestMain(m *testing.M) { os.Exit(s3.Main(m)) }

type named struct{ Name string }

type container struct {
	Name, Image   string
	Command, Args []string
	Env           []struct {
		Name  string
		Value yaml.Node
	}
	EnvFrom []struct {
		SecretRef named `yaml:"secretRef"`
	} `yaml:"envFrom"`
	Resources    struct{ Limits map[string]string }
	VolumeMounts []struct {
		Name      string
		MountPath string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

type volume struct {
	Name      string
	ConfigMap *named `yaml:"configMap"`
}

type failureRule struct {
	Action      string
	OnExitCodes struct {
		ContainerName string `yaml:"containerName"`
		Operator      string
		Values        []int
	} `yaml:"onExitCodes"`
}

type jobSpec struct {
	CompletionMode       string `yaml:"completionMode"`
	Completions          int
	BackoffLimitPerIndex int                           `yaml:"backoffLimitPerIndex"`
	PodFailurePolicy     struct{ Rules []failureRule } `yaml:"podFailurePolicy"`
	Template             struct {
		Spec struct {
			RestartPolicy string `yaml:"restartPolicy"`
			Containers    []container
			Volumes       []volume
		}
	}
}

// render fills in the manifest as envsubst does.
func render(t *testing.T, tasks int, input, output string) (jobSpec, container) {
	values := map[string]string{"IMAGE": "your-image", "TASKS": fmt.Sprint(tasks), "INPUT": input, "OUTPUT": output}
	text := os.Expand(string(fixtures.Read(t, fixtures.Root("deploy", "kubernetes-job.yaml"))), func(name string) string {
		if _, known := values[name]; !known {
			t.Errorf("envsubst would empty $%s", name)
		}
		return values[name]
	})
	var job struct{ Spec jobSpec }
	if err := yaml.Unmarshal([]byte(text), &job); err != nil || len(job.Spec.Template.Spec.Containers) != 1 {
		t.Fatalf("want a Job with one container: %v", err)
	}
	return job.Spec, job.Spec.Template.Spec.Containers[0]
}

func (c container) environment(t *testing.T) (env []string) {
	for _, variable := range c.Env {
		if variable.Value.Tag != "!!str" {
			t.Errorf("Kubernetes would refuse %s, as it is not a string", variable.Name)
		}
		env = append(env, variable.Name+"="+variable.Value.Value)
	}
	return env
}

func TestTheManifest(t *testing.T) {
	for _, tasks := range []int{1, 100} {
		job, c := render(t, tasks, "in", "out")
		env := c.environment(t)
		for what, holds := range map[string]bool{
			"is indexed":              job.CompletionMode == "Indexed",
			"tells its completions":   job.Completions == tasks && slices.Contains(env, fmt.Sprint("JOB_COMPLETION_COUNT=", tasks)),
			"retries each index":      job.BackoffLimitPerIndex > 0 && job.Template.Spec.RestartPolicy == "Never",
			"has a GPU with NVDEC":    c.Resources.Limits["nvidia.com/gpu"] == "1" && slices.Contains(env, "NVIDIA_DRIVER_CAPABILITIES=compute,video,utility"),
			"takes the user's image":  c.Image == "your-image",
			"has the secret's values": len(c.EnvFrom) == 1 && c.EnvFrom[0].SecretRef.Name == "framepipe-s3",
			"gives up on status 2": slices.ContainsFunc(job.PodFailurePolicy.Rules, func(rule failureRule) bool {
				on := rule.OnExitCodes
				return rule.Action == "FailIndex" && on.ContainerName == c.Name && on.Operator == "In" && slices.Equal(on.Values, []int{2})
			}),
		} {
			if !holds {
				t.Errorf("want a Job of %d that %s", tasks, what)
			}
		}
	}
}

// runPod has a new folder for each volume. The environment of s3.Main stands for the Secret.
func runPod(t *testing.T, job jobSpec, c container, index int, config []byte) fixtures.Result {
	var mounts []string
	for _, mount := range c.VolumeMounts {
		folder, volumes := t.TempDir(), job.Template.Spec.Volumes
		if i := slices.IndexFunc(volumes, func(v volume) bool { return v.Name == mount.Name }); i < 0 {
			t.Fatalf("there is no volume %s", mount.Name)
		} else if volumes[i].ConfigMap != nil {
			fixtures.Write(t, config, folder, "config.yaml")
		}
		mounts = append(mounts, mount.MountPath, folder)
	}
	local := func(words []string) (replaced []string) {
		for _, word := range words {
			replaced = append(replaced, strings.NewReplacer(mounts...).Replace(word))
		}
		return replaced
	}
	env := append(local(c.environment(t)), fmt.Sprint("JOB_COMPLETION_INDEX=", index), "SLURM_ARRAY_TASK_ID=")
	words := local(slices.Concat(c.Command, c.Args))
	return fixtures.Run(t, fixtures.Command(t, env, fixtures.Root("bin", words[0]), words[1:]...))
}

func TestThePodsTogetherDoTheWholeJob(t *testing.T) {
	bucket, config := s3.NewBucket(t), fixtures.Root("configs", "webdataset.yaml")
	for i := range 9 {
		bucket.Put(fmt.Sprintf("my videos/v%02d.mp4", i), fixtures.Read(t, fixtures.Path("h264-530.mp4")))
	}
	job, c := render(t, 3, bucket.URL("my videos"), bucket.URL("out"))
	for index := range job.Completions {
		runPod(t, job, c, index, fixtures.Read(t, config)).Expect(t, 0)
	}
	got := bucket.Folder("out/")
	for index := range job.Completions {
		if got[fmt.Sprintf("inputs-%05d-of-00003.jsonl", index)] == nil {
			t.Errorf("pod %d has recorded nothing", index)
		}
	}
	whole := t.TempDir()
	fixtures.Pipeline(t, nil, "run", config, bucket.URL("my videos"), "-o", whole).Expect(t, 0, "9 inputs done")
	outcome.Same(t, got.Samples(t), outcome.Read(t, whole).Samples(t))

	runPod(t, job, c, 0, []byte("pipelinez: {}")).Expect(t, 2, "pipelinez")
}
