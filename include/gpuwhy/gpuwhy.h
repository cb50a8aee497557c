#pragma once

#include "gpuwhy/device.h"
#include "gpuwhy/errors.h"
#include "gpuwhy/events.h"
#include "gpuwhy/pjrt_profiler.h"
#include "gpuwhy/recording.h"
#include "gpuwhy/sampler.h"
#include "gpuwhy/scope.h"
#include "gpuwhy/select.h"
