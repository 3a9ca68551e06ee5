package process

import "os/exec"

// startSession needs only a Tree, since nothing can leave its Job Object.
func startSession(cmd *exec.Cmd) (wait, stop func(), _ error) {
	tree, err := Start(cmd)
	if err != nil {
		return nil, nil, err
	}
	stop = func() { tree.Stop() }
	return func() {
		<-tree.Exited()
		stop()
	}, stop, nil
}
