// Package passwordsmain is the body of noderoll-passwords, which the image has in one program with the others.
package passwordsmain

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderoll/noderoll/internal/cluster/kube"
)

// Main runs the command.
func Main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "noderoll-passwords:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) < 3 {
		return errors.New("the arguments are NAMESPACE SECRET KEY [KEY ...]")
	}
	config, _, err := kube.Load("", "")
	if err != nil {
		return err
	}
	c, err := kube.NewClient(config)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: args[0], Name: args[1]}, StringData: map[string]string{}}
	for _, key := range args[2:] {
		secret.StringData[key] = rand.Text()
	}
	// It never reads, so the hook needs no right to any Secret's content.
	if err := c.Create(ctx, secret); !apierrors.IsAlreadyExists(err) {
		return err
	}
	fmt.Printf("Secret %s exists and is kept.\n", secret.Name)
	return nil
}
