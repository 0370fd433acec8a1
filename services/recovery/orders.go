package recovery

import (
	"context"
	"fmt"

	"nuruk/pipeline/runstore"
	"nuruk/schemas/event"
	"nuruk/schemas/failure"
	"nuruk/schemas/run"
)

// Order carries out a person's decision about a node, and publishes it to a pool.
func (s *Service) Order(ctx context.Context, pool string, e event.RecoveryDecided) error {
	record := runstore.Standing(s.Store, e.Node)
	standing, err := record.Get(ctx)
	switch {
	case err != nil:
	case e.Action == failure.ExcludeNode:
		err = record.Put(ctx, run.Standing{Reason: e.Reason, Manual: true, Since: e.Made, Until: e.Until})
	case standing == nil:
		err = fmt.Errorf("%s is not excluded; nuruk nodes lists those that are", e.Node)
	default:
		err = record.Delete(ctx)
	}
	if err != nil {
		return err
	}
	s.report(ctx, e)
	return s.Bus.Publish(ctx, pool, e)
}
