package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

type versionCmd struct {
	JSON bool `help:"Print it as JSON."`
}

// A build is what Go has recorded of this binary. The version is a tag, or else made of the commit's time and hash.
type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func thisBuild() build {
	info, _ := debug.ReadBuildInfo()
	return build{
		cmp.Or(cmp.Or(info, new(debug.BuildInfo)).Main.Version, "(devel)"),
		runtime.Version(),
		runtime.GOOS + "/" + runtime.GOARCH,
	}
}

func (b build) String() string { return fmt.Sprintf("nuruk %s, %s %s", b.Version, b.Go, b.Platform) }

func (c *versionCmd) Run(con *console) error {
	return con.result(c.JSON, thisBuild(), thisBuild().String())
}
