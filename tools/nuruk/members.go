package main

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"nuruk/infra/bus"
	"nuruk/infra/source"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

const noWorker = "no worker is running; it waits for nuruk up or serve"

// routed returns the services that have routes.
func (a *app) routed() (services []string) {
	for _, route := range a.routes {
		services = append(services, route.Service())
	}
	return slices.Compact(services)
}

func (a *app) routesOf(services []string) []worker.Route {
	return slices.DeleteFunc(slices.Clone(a.routes), func(r worker.Route) bool { return !slices.Contains(services, r.Service()) })
}

// attend answers a pool's roll calls for this process's services.
func (a *app) attend(ctx context.Context, pool string, services []string) error {
	return a.bus.Attend(pool, func(files []run.File) bus.Member {
		return bus.Member{Services: services, Sees: !slices.ContainsFunc(files, func(file run.File) bool {
			if source.IsURL(file.URL) {
				_, err := source.Address(file) // a roll call fetches nothing
				return err != nil
			}
			opened, err := source.Open(ctx, file)
			return err != nil || opened.Close() != nil
		})}
	})
}

// warnOfAbsent names the services that a run of the shared pool needs, and that nothing runs.
func (a *app) warnOfAbsent(log *slog.Logger, spec *run.Spec) {
	members, _ := a.bus.RollCall(event.SharedPool)
	absent := slices.DeleteFunc(spec.Services(), func(service string) bool {
		return slices.ContainsFunc(members, func(m bus.Member) bool { return slices.Contains(m.Services, service) })
	})
	if len(members) == 0 {
		log.Warn(noWorker)
	} else if len(absent) > 0 {
		log.Warn("no worker is running for some services; it waits for nuruk serve " + strings.Join(absent, " "))
	}
}

// ingestSees reports whether ingest has workers, and all can read some files.
func (a *app) ingestSees(files ...run.File) (bool, error) {
	members, err := a.bus.RollCall(event.SharedPool, files...)
	members = slices.DeleteFunc(members, func(m bus.Member) bool { return !slices.Contains(m.Services, "ingest") })
	return len(members) > 0 && !slices.ContainsFunc(members, func(m bus.Member) bool { return !m.Sees }), err
}
