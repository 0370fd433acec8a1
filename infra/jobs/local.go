package jobs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"nuruk/infra/disk"
	"nuruk/infra/loopback"
	"nuruk/infra/python"
	"nuruk/schemas/run"
)

// runHere tells the ranks of each other as torchrun does, and stops all if one fails.
func (p Program) runHere(ctx context.Context) (run.JobEnd, error) {
	log, err := disk.Append(filepath.Join(p.Dir, LogFile))
	if err != nil {
		return run.JobEnd{}, err
	}
	defer log.Close()
	address, err := loopback.FreeAddress(ctx)
	if err != nil {
		return run.JobEnd{}, err
	}
	host, port, _ := net.SplitHostPort(address)
	env := []string{"MASTER_ADDR=" + host, "MASTER_PORT=" + port, fmt.Sprint("WORLD_SIZE=", p.ranksPerNode())}
	for name, value := range p.Env {
		env = append(env, name+"="+value)
	}
	ranks, running := errgroup.WithContext(ctx)
	for rank := range p.ranksPerNode() {
		command := python.Command{Module: filepath.Join(p.Dir, p.Args[0]), Args: p.Args[1:], Dir: p.Dir, Output: log, Grace: time.Minute}
		command.Env = append(slices.Clone(env), fmt.Sprint("RANK=", rank), fmt.Sprint("LOCAL_RANK=", rank))
		ranks.Go(func() error { return p.Interpreter().Run(running, command) })
	}
	err = ranks.Wait()
	end := run.JobEnd{State: "COMPLETED"}
	end.Nodes, _ = os.Hostname()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		end.State, end.Exit, err = "FAILED", exit.ExitCode(), nil
	} else if ctx.Err() != nil {
		end.State, end.Exit, end.Asked = "CANCELLED", -1, true
	}
	return end, err
}
