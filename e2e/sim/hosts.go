package sim

import (
	"context"
	"regexp"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Script is one start of a host action.
type Script struct{ Node, Point, Action string }

// Host gives the result of a script. If it returns Running, it is asked again.
type Host func(ctx context.Context, script Script) (exitCode int, output string)

// Running is the exit code of a script that has yet to end.
const Running = -1

var scriptVariable = regexp.MustCompile(`(?m)^export 'NODEROLL_(POINT|ACTION)=(.*)'$`)

// RunHosts ends each host script as host says, until ctx ends. The cluster needs Options.ScriptedHosts.
func (c *Cluster) RunHosts(ctx context.Context, host Host) error {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if err := c.answerScripts(ctx, host); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) answerScripts(ctx context.Context, host Host) error {
	var pods corev1.PodList
	if err := c.Client.List(ctx, &pods, client.HasLabels{"job-name"}, client.MatchingFields{"status.phase": string(corev1.PodRunning)}); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		variables := map[string]string{}
		for _, env := range pod.Spec.Containers[0].Env {
			for _, match := range scriptVariable.FindAllStringSubmatch(env.Value, -1) {
				variables[match[1]] = match[2]
			}
		}
		if len(variables) == 0 || pod.Annotations[AnnotationExitCode] != "" {
			continue
		}
		code, output := host(ctx, Script{pod.Spec.NodeName, variables["POINT"], variables["ACTION"]})
		if code == Running {
			continue
		}
		if err := c.annotate(ctx, &pod, fields{AnnotationExitCode: strconv.Itoa(code), AnnotationMessage: output}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
