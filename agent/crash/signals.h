// The handler of fatal signals. It reports the fault, and then does what would have been done
// without it. These need the GIL.
#pragma once

namespace frametap::crash {

// Goes on top of whatever handles each signal, unless it is ignored.
void CatchSignals();

// Call now and then. `signal.signal` and `faulthandler.disable` drop the handler without passing
// signals on to it, and this puts it back.
void KeepCatchingSignals();

// Under another handler it has to stay, and then only passes signals on.
void StopCatchingSignals();

}  // namespace frametap::crash
