package toolchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// BaselineCommit is the first release. Whatever was written against it must keep working.
const BaselineCommit = "f6f7840dbd0aaa6a449426fd15740d9f59066653"

// BaselineSource returns a directory with the files of BaselineCommit, taken from the checkout's git history.
func BaselineSource(ctx context.Context) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	return cached("baseline-source-"+BaselineCommit[:12], func(dir string) error {
		return extractCommit(ctx, root, BaselineCommit, dir)
	})
}

// BaselinePrograms returns a directory with every program in BaselineCommit's cmd/.
func BaselinePrograms(ctx context.Context) (string, error) {
	source, err := BaselineSource(ctx)
	if err != nil {
		return "", err
	}
	return cached("baseline-programs-"+BaselineCommit[:12]+"-"+runtime.GOARCH, func(dir string) error {
		announce("Building the first release. This happens once, and can take a few minutes.")
		// The cache may be inside another repository, whose revision would be stamped.
		_, err := run(ctx, source, "go", "build", "-buildvcs=false", "-o", dir+"/", "./cmd/...")
		return err
	})
}

func extractCommit(ctx context.Context, repository, commit, dir string) error {
	if _, err := run(ctx, repository, "git", "cat-file", "-e", commit+"^{commit}"); err != nil {
		if shallow, _ := run(ctx, repository, "git", "rev-parse", "--is-shallow-repository"); shallow == "true" {
			return fmt.Errorf("this clone is shallow, and lacks the release to compare with, commit %.7s: run `git fetch --unshallow`", commit)
		}
		return fmt.Errorf("the release to compare with, commit %.7s, must be in the git history of %s: use a full clone: %w", commit, repository, err)
	}
	archive := filepath.Join(dir, "source.tar")
	if _, err := run(ctx, repository, "git", "archive", "--output="+archive, commit); err != nil {
		return err
	}
	if _, err := run(ctx, dir, "tar", "-xf", archive); err != nil {
		return err
	}
	return os.Remove(archive)
}
