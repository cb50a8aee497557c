#pragma once

#define GPUWHY_API __attribute__((visibility("default")))
